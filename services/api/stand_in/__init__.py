"""While api makes its history from a long log, a second process serves the present."""
