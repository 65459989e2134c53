"""Finding the rows of the entity table with the largest inner products."""
