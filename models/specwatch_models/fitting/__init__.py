"""What classification and regression share: preparing a library, folds, and assembling a model."""
