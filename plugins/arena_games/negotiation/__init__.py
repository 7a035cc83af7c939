"""Deal or No Deal (Lewis et al., 2017), with offers in place of words."""
