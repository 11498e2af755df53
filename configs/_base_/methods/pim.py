model = dict(type="PIM")
val_evaluator = dict(protocol="gcd", scored_on="unlabelled")
