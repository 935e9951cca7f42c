"""The engines that tosac is compared with, other than Arm's layer."""
