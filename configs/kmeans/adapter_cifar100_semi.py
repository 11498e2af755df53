_base_ = "adapter_cifar100.py"

# The baseline of GCD's second stage: labelled rows stay in their classes.
model = dict(semi_supervised=True, seed_neighbours=10)
