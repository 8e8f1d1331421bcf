from factmill import streams
from factmill.agents import documents, links, llm
from factmill.schemas import errors


def drawn_parents():
    """Each name in the docstring's tree, with the name that it is drawn under."""
    parents, path = {}, []
    for line in errors.__doc__.splitlines()[2:]:
        depth, name = (len(line) - len(line.lstrip())) // 4, line.split()[0]
        path[depth:] = [name]
        parents[name] = path[depth - 1] if depth else "Exception"
    return parents


def test_the_drawn_tree_is_the_real_one_and_has_every_public_error():
    defined = {
        name: kind
        for module in (errors, llm.errors)
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, Exception) and kind.__module__ == module.__name__
    }
    exported = [getattr(package, name) for package in (streams, documents, links, llm) for name in package.__all__]

    assert drawn_parents() == {name: kind.__bases__[0].__name__ for name, kind in defined.items()}
    assert {kind.__name__ for kind in exported if isinstance(kind, type) and issubclass(kind, Exception)} <= set(
        defined
    )
