"""What the scripts are made of: the real client's rig, the benchmark and the conformance run."""
