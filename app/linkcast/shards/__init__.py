"""An entity table spread by rows over Ray actors."""
