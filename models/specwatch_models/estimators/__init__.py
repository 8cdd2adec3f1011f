"""SVMs that follow scikit-learn's conventions, and their solvers."""
