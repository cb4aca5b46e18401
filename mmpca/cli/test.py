"""`mmpca test`: MMSeg's or MMDet's own script, with all of its flags."""

from .stock_tools import run_stock_tool


def main(arguments: list[str]) -> None:
    run_stock_tool('test', arguments)
