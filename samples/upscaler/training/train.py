"""Train the floating-point upscaler and save its weights."""

import argparse
from pathlib import Path

import torch
from network import build_network, fit
from pictures import Patches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="file to write the weights to")
    parser.add_argument("--steps", type=int, default=24000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    args.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(args.threads)
    torch.manual_seed(args.seed)
    network = build_network()
    fit(network, Patches(args.seed), args.steps, learning_rate=2e-3)
    torch.save(network.state_dict(), args.checkpoint)


if __name__ == "__main__":
    main()
