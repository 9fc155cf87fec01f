def similar() -> None:
    pass
