"""Models that each exercise one feature of a runtime: control flow, state, odd tensors."""

import numpy as np

from support.model import Model, Operator, Options, Subgraph, Tensor, constant

WIDTH = 24


def _vector(width: int = WIDTH) -> Tensor:
    return Tensor((1, width))


def _binary(graph: Subgraph, name: str, a: Tensor, b: Tensor) -> Tensor:
    return graph.add(name, [a, b], Tensor(a.shape, a.type), Options(name.title()))


def _dense(graph: Subgraph, x: Tensor, width: int) -> Tensor:
    shape = (width, x.shape[1])
    weights = np.random.default_rng(shape).normal(0, shape[1] ** -0.5, shape)
    inputs = [x, constant(weights, "float32"), None]
    return graph.add("FULLY_CONNECTED", inputs, _vector(width), Options("FullyConnected"))


def _widen_and_add(graph: Subgraph, x: Tensor, width: int) -> Tensor:
    """Has a large inner tensor, and reads `x` again at the end."""
    return _binary(graph, "ADD", _dense(graph, _dense(graph, x, width), WIDTH), x)


def _branch(width: int, signature: str | None = None) -> Subgraph:
    graph = Subgraph([_vector()], signature=signature)
    graph.outputs = [_widen_and_add(graph, graph.inputs[0], width)]
    return graph


def branching() -> Model:
    """IF on the sign of the second input. One tensor of the caller lives across the call."""
    x, selector = _vector(), Tensor((1,))
    main = Subgraph([x, selector])
    kept = _dense(main, x, WIDTH)
    condition = main.add("LESS", [selector, constant([0], "float32")], Tensor((1,), "bool"))
    options = Options("If", then_subgraph_index=1, else_subgraph_index=2)
    chosen = main.add("IF", [condition, x], _vector(), options)
    main.outputs = [_binary(main, "MUL", chosen, kept)]
    return Model([main, _branch(100), _branch(300)])


def state_in_a_branch(steps_before: int) -> Model:
    """An SVDF inside an IF. `steps_before` decides which of the caller's tensors has the index of
    its variable, which TFLM mixes up with it."""
    random = np.random.default_rng(0)
    branch = Subgraph([_vector()])
    shapes = [(WIDTH, WIDTH), (WIDTH, 4), (WIDTH,)]
    weights = [constant(random.normal(0, 0.3, shape), "float32") for shape in shapes]
    operands = [branch.inputs[0], *weights, Tensor((1, 4 * WIDTH), variable=True)]
    branch.outputs = [branch.add("SVDF", operands, _vector(), Options("SVDF", rank=1))]
    main = Subgraph([_vector(), Tensor((1,))])
    x = main.inputs[0]
    for _ in range(steps_before):
        x = main.add("TANH", [x], _vector())
    always = main.add("LESS", [main.inputs[1], constant([9], "float32")], Tensor((1,), "bool"))
    options = Options("If", then_subgraph_index=1, else_subgraph_index=2)
    main.outputs = [main.add("IF", [always, x], _vector(), options)]
    return Model([main, branch, _branch(30)])


def looping() -> Model:
    """WHILE with three passes. The body has a MEAN, which needs scratch."""
    condition, body = (Subgraph([Tensor((1,), "int32"), _vector()]) for _ in range(2))
    limit = constant([3], "int32")
    condition.outputs = [condition.add("LESS", [condition.inputs[0], limit], Tensor((1,), "bool"))]

    count = _binary(body, "ADD", body.inputs[0], constant([1], "int32"))
    y = _widen_and_add(body, body.inputs[1], 200)
    keep_dims = Options("Reducer", keep_dims=True)
    mean = body.add("MEAN", [y, constant([1], "int32")], _vector(1), keep_dims)
    body.outputs = [count, _binary(body, "SUB", y, mean)]

    main = Subgraph([_vector()])
    kept = _dense(main, main.inputs[0], WIDTH)
    results = [Tensor((1,), "int32"), _vector()]
    options = Options("While", cond_subgraph_index=1, body_subgraph_index=2)
    inputs = [constant([0], "int32"), main.inputs[0]]
    main.operators.append(Operator("WHILE", inputs, results, options))
    main.outputs = [_binary(main, "MUL", results[1], kept), results[0]]
    return Model([main, condition, body])


def counting() -> Model:
    """WHILE counts down from the input to 0. It never ends for an input that is no whole number."""
    condition, body, main = (Subgraph([Tensor((1,))]) for _ in range(3))
    operands = [condition.inputs[0], constant([0], "float32")]
    condition.outputs = [condition.add("NOT_EQUAL", operands, Tensor((1,), "bool"))]
    body.outputs = [_binary(body, "SUB", body.inputs[0], constant([1], "float32"))]
    options = Options("While", cond_subgraph_index=1, body_subgraph_index=2)
    main.outputs = [main.add("WHILE", main.inputs, Tensor((1,)), options)]
    return Model([main, condition, body])


def accumulating() -> Model:
    """CALL_ONCE sets a resource variable, and each run adds its input to it."""

    def handle(graph: Subgraph) -> Tensor:
        options = Options("VarHandle", container="", shared_name="sum")
        return graph.add("VAR_HANDLE", [], Tensor((), "resource"), options)

    start = Subgraph()
    first = _dense(start, constant(np.ones((1, 8)), "float32"), WIDTH)
    start.operators.append(Operator("ASSIGN_VARIABLE", [handle(start), first], []))

    main = Subgraph([_vector()])
    main.operators.append(Operator("CALL_ONCE", [], [], Options("CallOnce", init_subgraph_index=1)))
    variable = handle(main)
    total = _binary(main, "ADD", main.add("READ_VARIABLE", [variable], _vector()), main.inputs[0])
    main.operators.append(Operator("ASSIGN_VARIABLE", [variable, total], []))
    main.outputs = [_widen_and_add(main, total, 100)]
    return Model([main, start])


def two_signatures() -> Model:
    """TFLM runs the first only, but prepares both."""
    return Model([_branch(50, "encode"), _branch(400, "decode")], {"labels": b"cat\ndog\n"})


def with_unused_tensor() -> Model:
    graph = _branch(50)
    graph.unused.append(_vector(1000))
    return Model([graph])


def chain(operators: int, width: int = 2) -> Model:
    """With tiny tensors, TFLM needs more room while it allocates than while it runs."""
    x = _vector(width)
    graph = Subgraph([x])
    for _ in range(operators):
        x = _binary(graph, "ADD", x, constant(np.ones((1, width)), "float32"))
    graph.outputs = [x]
    return Model([graph])
