"""Parses all the statements of a formula, and selects the objective among them."""

from collections.abc import Mapping, Sequence

from gd_desktop.core.formula.brackets import match_brackets
from gd_desktop.core.formula.errors import FormulaError, make_constraint_error
from gd_desktop.core.formula.identifiers import split_subscripts, to_greek
from gd_desktop.core.formula.lexer import Lexer
from gd_desktop.core.formula.parser import Parser
from gd_desktop.core.formula.pasted_text import prepare_text
from gd_desktop.core.formula.scope import Program
from gd_desktop.core.formula.shapes import Shapes, is_matrix_name
from gd_desktop.core.formula.statements import split_statements
from gd_desktop.core.formula.syntax import Definition


def parse_program(source: str, columns: Sequence[str]) -> tuple[Program, Definition, Shapes]:
    """Return the definitions in `source`, its objective, and the shapes that it declares."""
    prepared = prepare_text(source, columns)
    statements, lengths = split_statements(prepared)
    lexer = Lexer(source, prepared, statements, columns)
    parsed: list[Definition] = []
    definitions: dict[str, Definition] = {}
    for statement in statements:
        if not (tokens := match_brackets(lexer.iter_tokens(statement))):
            continue
        body = Parser(tokens, source, lexer.defined_names, lexer.index_names).parse_statement()
        for output in body.children if body.kind == "list" else [body]:
            if output.kind in ("comparison", "logical") and (
                output.operators or output.children[0].operators
            ):
                raise make_constraint_error().with_span(*output.span)
        names, parameters = (
            tuple(map(lexer.get_spelling, names))
            for names in (statement.names, statement.parameters)
        )
        parsed.append(Definition(names, parameters, body, statement.has_locals))
        for name in dict.fromkeys(names):
            if name in definitions:
                raise FormulaError("{name} is defined twice.", name=name).with_span(*body.span)
            if name not in columns or len(statements) > 1:
                definitions[name] = parsed[-1]
    if not parsed:
        raise FormulaError("The formula is empty. Type one, such as x^2.").with_span(0, len(source))
    shapes = Shapes(
        {lexer.get_spelling(name): n for name, n in lengths.items() if name not in columns},
        bold_names={
            lexer.get_spelling(name) for name in prepared.bold_names if not is_matrix_name(name)
        },
        scalar_names={"", *columns},
    )
    objective = parsed[0] if len(parsed) == 1 else _select_objective(parsed, definitions, source)
    return (
        Program(source, definitions, columns, lexer.get_spelling, lexer.index_names),
        objective,
        shapes,
    )


def _select_objective(
    statements: Sequence[Definition], definitions: Mapping[str, Definition], source: str
) -> Definition:
    """Return the one statement that no other uses, ignoring unused constants."""
    by_name = {to_greek(name): definition for name, definition in definitions.items()}
    dependencies: dict[Definition, set[Definition]] = {}
    variable_statements: set[Definition] = set()
    for statement in statements:
        dependencies[statement] = set()
        for node in statement.body.iter_nodes():
            if node.kind not in ("name", "quoted", "user_call"):
                continue
            name = to_greek(node.text)
            stem, subscripts = split_subscripts(name)
            used = {by_name[key] for key in (name, stem) if key in by_name}
            if name in by_name:
                used = {by_name[name]}
            elif not subscripts or not subscripts[0].isdigit():  # x_i and x use x1 = …
                used |= {d for key, d in by_name.items() if key != stem == key.rstrip("0123456789")}
            dependencies[statement] |= used - {statement}
            if name not in by_name and (stem not in by_name or by_name[stem] is statement):
                variable_statements.add(statement)
    for _ in statements:
        variable_statements |= {s for s, used in dependencies.items() if used & variable_statements}
    all_used = set().union(*dependencies.values())
    unused = [statement for statement in statements if statement not in all_used]
    candidates = [s for s in unused if s in variable_statements or s.parameters or not s.names]
    if len(candidates) > 1:
        labels = [s.names[0] if s.names else source[s.body.start : s.body.end] for s in candidates]
        raise FormulaError(
            "There are several objectives, as no other statement uses them: {names}. Keep one.",
            names="; ".join(labels),
        ).with_span(*candidates[-1].body.span)
    return (candidates or unused or statements)[-1]  # if every one is used, lowering finds a cycle
