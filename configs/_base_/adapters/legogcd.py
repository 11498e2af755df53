_base_ = "simgcd.py"

model = dict(type="LegoGCD")
