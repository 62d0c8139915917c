"""Mathematics and bits."""

from __future__ import annotations

from ..column import Column
from ._define import Arg, binary, call, nullary, random_call, unary

abs, sign, signum, rint, factorial = map(unary, ("abs", "sign", "signum", "rint", "factorial"))
negative, positive, sqrt, cbrt = map(unary, ("negative", "positive", "sqrt", "cbrt"))
exp, expm1, ln, log10, log1p, log2 = map(unary, ("exp", "expm1", "ln", "log10", "log1p", "log2"))
sin, cos, tan, cot, sec, csc = map(unary, ("sin", "cos", "tan", "cot", "sec", "csc"))
asin, acos, atan, degrees, radians = map(unary, ("asin", "acos", "atan", "degrees", "radians"))
sinh, cosh, tanh, asinh, acosh, atanh = map(unary, ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"))
bin, hex, unhex, bit_count = map(unary, ("bin", "hex", "unhex", "bit_count"))
atan2, hypot, power = map(binary("col1", "col2"), ("atan2", "hypot", "power"))
pmod = binary("dividend", "divisor")("pmod")
try_add, try_subtract, try_multiply = map(binary("left", "right"), ("try_add", "try_subtract", "try_multiply"))
try_divide, try_mod = map(binary("left", "right"), ("try_divide", "try_mod"))
bit_get, getbit = map(binary("col", "pos"), ("bit_get", "getbit"))
shiftleft, shiftright = map(binary("col", "numBits"), ("shiftleft", "shiftright"))
shiftrightunsigned = binary("col", "numBits")("shiftrightunsigned")
e, pi = map(nullary, ("e", "pi"))
negate, pow, shiftLeft, shiftRight = negative, power, shiftleft, shiftright
shiftRightUnsigned, toDegrees, toRadians = shiftrightunsigned, degrees, radians


def round(col: Arg, scale: Column | int | None = None) -> Column:
    return call("round", col, optional=[scale])


def bround(col: Arg, scale: Column | int | None = None) -> Column:
    return call("bround", col, optional=[scale])


def floor(col: Arg, scale: Column | int | None = None) -> Column:
    return call("floor", col, optional=[scale])


def ceil(col: Arg, scale: Column | int | None = None) -> Column:
    return call("ceil", col, optional=[scale])


def ceiling(col: Arg, scale: Column | int | None = None) -> Column:
    return call("ceiling", col, optional=[scale])


def log(arg1: Arg, arg2: Arg | None = None) -> Column:
    return call("ln", arg1) if arg2 is None else call("log", arg1, arg2)


def conv(col: Arg, fromBase: int, toBase: int) -> Column:
    return call("conv", col, fromBase, toBase)


def bitwise_not(col: Arg) -> Column:
    return call("~", col)


bitwiseNOT = bitwise_not


def width_bucket(v: Arg, min: Arg, max: Arg, numBucket: Arg) -> Column:
    return call("width_bucket", v, min, max, numBucket)


def rand(seed: int | None = None) -> Column:
    return random_call("rand", seed=seed)


random = rand


def randn(seed: int | None = None) -> Column:
    return random_call("randn", seed=seed)


def uniform(min: Arg, max: Arg, seed: int | None = None) -> Column:
    return random_call("uniform", min, max, seed=seed)
