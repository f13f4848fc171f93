"""What rota is measured beside. Slurm and HyperQueue are each a program that ends on a number."""
