"""Finds the inner loop in the assembly of five instruction sets."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# A loop with fewer is no product's: it may hold a division or an activation.
LEAST_MULTIPLY_ADDS = 16


@dataclass(frozen=True)
class Syntax:
    """Regular expressions for the lines of one disassembler."""

    instruction: str
    # The multiply-adds that one thread does in an instruction, in halves and in floats.
    halves: dict[str, int]
    floats: str
    # Group 1 of a branch is a label's name, or else a number for `distance`.
    branch: str
    label: str = "(?!)"
    distance: Callable[[int], int] | None = None


NVIDIA = Syntax(
    instruction=r"\s+/\*[0-9a-f]{4,}\*/\s+[@A-Z]",
    # Adding 0 times 0 is how the assembler loads a constant.
    halves={r"\bHMMA\.16816": 64, r"\bHMMA\.1688": 32, r"\bH(FMA|MUL)2\b(?!.*-RZ, RZ)": 2},
    floats=r"\bF(FMA|MUL)\b",
    branch=r"\bBRA.*`\((\S+)\)",
    label=r"(\.L_x_\d+):",
)
AMD = Syntax(
    instruction=r"\t[a-z]+_",
    halves={r"v_pk_(fma|fmac|mul)_f16": 2, r"v_(fma|fmac|mul)_f16": 1},
    floats=r"v_(fma|fmac|mac|mul|fma_mix)_f32",
    branch=r"s_c?branch\w* (BB\d+)",
    label=r"(BB\d+):",
)
ADRENO = Syntax(
    instruction=r"(\([a-z0-9]+\) ?)*(?!nop\b|l\d+:)[a-z]",
    halves={r"mad\.f16|mul\.f hr": 1},
    floats=r"mad\.f32|mul\.f r",
    branch=r"#(l\d+)",
    label=r"(l\d+):",
)
MALI = Syntax(
    instruction=r"   [A-Z]",
    halves={r"FMA\.v2f16": 2},
    floats=r"FMA\.f32",
    branch=r"BRANCHZ.*offset:(-?\d+)",
    distance=lambda instructions: instructions + 1,
)
VIDEOCORE = Syntax(
    instruction=r"[a-z]",
    halves={},
    floats=r"\bfmul\b",
    branch=r"^bu?(?:\.\w+)? +(-?\d+)",
    # Three more instructions run after a branch.
    distance=lambda size: size // 8 + 4,
)


def repeats(instruction: str) -> int:
    """An Adreno repeats an instruction over neighbouring registers."""
    found = re.search(r"\(rpt(\d)\)", instruction)
    return 1 + int(found[1]) if found else 1


def loops_in(lines: list[str], syntax: Syntax) -> tuple[list[str], list[range]]:
    """The instructions, and the range of each loop among them."""
    instructions: list[str] = []
    labels: dict[str, int] = {}
    ends: dict[int, int] = {}
    for line in lines:
        here = len(instructions)
        if label := re.match(syntax.label, line):
            labels[label[1]] = here
        elif re.match(syntax.instruction, line):
            instructions.append(line)
            if branch := re.search(syntax.branch, line):
                # A label that is not known yet lies ahead.
                target = (
                    here + syntax.distance(int(branch[1])) if syntax.distance else labels.get(branch[1], here)
                )
                if target < here:
                    ends[target] = here + 1
    return instructions, [range(start, end) for start, end in ends.items()]


def inner_loop(lines: list[str], syntax: Syntax) -> tuple[int, int]:
    """The instructions and the multiply-adds of the loop that has the most of those, outside its own loops.

    A kernel whose products are in no loop counts as a whole.
    """
    instructions, loops = loops_in(lines, syntax)

    def count(patterns: dict[str, int]) -> list[int]:
        return [
            repeats(line) * next((n for pattern, n in patterns.items() if re.search(pattern, line)), 0)
            for line in instructions
        ]

    in_halves = count(syntax.halves)
    products = in_halves if sum(in_halves) >= LEAST_MULTIPLY_ADDS else count({syntax.floats: 1})

    def measure(loop: range) -> tuple[int, int]:
        inner = [other for other in loops if other != loop and other.start in loop and other[-1] in loop]
        own = [i for i in loop if not any(i in other for other in inner)]
        return sum(repeats(instructions[i]) for i in own), sum(products[i] for i in own)

    best = max(map(measure, loops), key=lambda found: found[1], default=(0, 0))
    return best if best[1] >= LEAST_MULTIPLY_ADDS else (sum(map(repeats, instructions)), sum(products))
