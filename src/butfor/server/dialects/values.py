from butfor.contract.shapes.values import MAX_TEXT

__all__ = ["MAX_TEXT"]
