"""Package the top-level ``configs`` folder inside ``owcd``, so that a wheel can train by name."""

from setuptools import find_namespace_packages, find_packages, setup

config_folders = find_namespace_packages("configs", exclude=["*__pycache__*"])

setup(
    packages=[
        *find_packages(include=["owcd", "owcd.*"]),
        "owcd.configs",
        *(f"owcd.configs.{name}" for name in config_folders),
    ],
    package_dir={"owcd": "owcd", "owcd.configs": "configs"},
)
