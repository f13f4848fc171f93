"""`rota dispatch`: what one cluster, the hub, allots is run by one of several others."""
