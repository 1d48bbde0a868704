"""A keyboard exercise's code without its judge, for the editions in which nothing runs."""

import ast


def judge_of(blank: str) -> str:
    """The name that an answer cell calls in its last line."""
    return ast.unparse(ast.parse(blank).body[-1]).partition("(")[0]


def without_verdict(printed: str) -> str:
    return "\n".join(line for line in printed.splitlines() if line != "Right.")


def without_judging(code: str, judges: set[str], *, blanks: bool = False) -> str:
    """With `blanks`, the lines `answer = None` go too."""
    lines = code.splitlines()
    slips: set[str] = set()  # names that only the showing of a wrong answer needs
    needed: set[str] = set()
    for statement in reversed(ast.parse(code).body):
        read, written = _names(statement, ast.Load), _names(statement, ast.Store)
        kept = []
        match statement:
            case ast.Assert() | ast.If(body=[ast.Assert()], orelse=[]) if read & judges:
                slips |= read
            case ast.Expr(ast.Call(ast.Name(judge), [answer])) if judge in judges:
                needed |= read
                if not (blanks or isinstance(answer, ast.Name)):  # the call works it out
                    kept = str(ast.get_source_segment(code, answer)).splitlines()
            case ast.Assign(value=ast.Constant(None)) if blanks:
                pass
            case ast.Assign() if written and written <= slips - needed:
                slips |= read
            case _:
                needed |= read
                continue
        start = statement.lineno - 1
        while not kept and start and lines[start - 1].startswith("#"):
            start -= 1
        lines[start : statement.end_lineno] = kept
    return "\n".join(lines)


def _names(statement: ast.stmt, use: type[ast.expr_context]) -> set[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, use)}
