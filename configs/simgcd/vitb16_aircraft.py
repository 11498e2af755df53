_base_ = ["../_base_/datasets/aircraft_gcd.py", "../_base_/vit/simgcd.py"]
