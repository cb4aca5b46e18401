"""The Runner, its hooks, loops and optimiser, and the closed-form fit."""
