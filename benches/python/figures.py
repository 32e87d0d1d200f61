"""The form in which `cargo xtask bench` reads a benchmark's results."""


def report(name: str, value: float) -> None:
    print(f"{name} = {value:.4g}", flush=True)
