_base_ = "r18_cars.py"

model = dict(head=dict(ratios=(0.2, 0.4, 1, 2.5)))
