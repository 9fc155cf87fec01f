def find() -> None:
    pass
