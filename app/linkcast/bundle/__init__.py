"""The stored form of a trained model. docs/bundles.md describes it."""
