"""The offline trainer. The only package that imports torch; use it through `linkcast`."""
