# The 90 classes of TIDA's release (github.com/rain305f/TIDA, "cifar100_20"), which leave the
# superclasses unequal in size. That they are the paper's IS-CIFAR90 is inferred from the count.
_dropped = (8, 13, 36, 41, 47, 50, 52, 69, 86, 87)

train_dataloader = dict(dataset=dict(type="CIFAR100"))
split = dict(
    known_classes=sorted(set(range(50)).difference(_dropped)),
    novel_classes=sorted(set(range(50, 100)).difference(_dropped)),
    labelled_fraction=0.5,
)
