"""Inputs of any size. Each function yields the lines of a file, and the same size always gives the same file."""
import random

WORD = 16


def layers(gates, width=500):
    """.bench: layers of gates, each of which reads the gate above it and one more of that layer, or an input."""
    dice, layer = random.Random(1), [f"a{bit}" for bit in range(500)]
    inputs, layer = layer, layer[:width]
    yield from (f"INPUT({name})" for name in inputs)
    for level in range(gates // width):
        others = layer if width > 1 else inputs
        for at, above in enumerate(layer):
            yield f"n{level}_{at} = {dice.choice(['AND', 'NAND', 'OR', 'NOR'])}({above}, {dice.choice(others)})"
        layer = [f"n{level}_{at}" for at in range(width)]
    yield from (f"OUTPUT({name})" for name in layer)


def chain(gates):
    return layers(gates, 1)


def ports(count):
    """.bench: one gate and one register between each input and its output."""
    for at in range(count):
        yield from (f"INPUT(i{at})", f"OUTPUT(o{at})", f"d{at} = XOR(i{at}, o{max(at - 1, 0)})", f"o{at} = DFF(d{at})")


def datapath(operators, stage=8):
    """Verilog: a pipeline of random operators on words, with a register after each stage."""
    dice, words = random.Random(2), ["a", "b", "c"]
    forms = ["{0} + {1}", "{0} - {1}", "{0} ^ {1}", "{0} + ({1} & {2})", "{1} < {2} ? {0} : ~{1}", "{0} ^ ({1} >> {2}[2:0])", "{0} + {1}[3:0] * {2}[3:0]"]
    yield f"module datapath(input clk, input [{WORD - 1}:0] a, b, c, output [{WORD - 1}:0] y);"
    for at in range(1, operators + 1):
        value = dice.choice(forms).format(words[-1], *dice.sample(words[:-1], 2))
        if at % stage:
            yield f"wire [{WORD - 1}:0] w{at} = {value};"
        else:
            yield f"reg [{WORD - 1}:0] w{at} = 0; always @(posedge clk) w{at} <= {value};"
        words = [*words[-7:], f"w{at}"]
    yield f"assign y = {words[-1]}; endmodule"


def modules(count):
    """Verilog: a row of modules, no two alike."""
    for at in range(count):
        yield f"module m{at}(input [{WORD - 1}:0] a, b, output [{WORD - 1}:0] y); assign y = (a ^ {WORD}'d{at % 2**WORD}) & b | a >> 1; endmodule"
    yield f"module top(input [{WORD - 1}:0] w0, b, output [{WORD - 1}:0] y);"
    yield from (f"wire [{WORD - 1}:0] w{at + 1}; m{at} u{at}(w{at}, b, w{at + 1});" for at in range(count))
    yield f"assign y = w{count}; endmodule"


def tricks(count, factored):
    """.bench: one side of a precedent that uses the same trick in many places."""
    for at in range(count):
        yield from (f"INPUT({name}{at})" for name in "abcde")
        yield f"OUTPUT(y{at})"
        if factored:
            yield from (f"p{at} = XOR(b{at}, c{at}, d{at})", f"t{at} = AND(a{at}, p{at})")
        else:
            yield from (f"{name}a{at} = AND(a{at}, {name}{at})" for name in "bcd")
            yield f"t{at} = XOR(ba{at}, ca{at}, da{at})"
        yield f"y{at} = NAND(t{at}, e{at})"


def vectors(cycles):
    """For `datapath`."""
    dice = random.Random(3)
    yield "a b c"
    yield from (" ".join(str(dice.getrandbits(WORD)) for _ in "abc") for _ in range(cycles))


def walk(steps):
    """A problem whose plan has a step for each link of a chain."""
    yield 'Problem(version: 1, name: "walk", rules: ['
    yield '(name: "step", when: ["AT(?here)", "LINK(?here, ?there)"], then: ["AT(?there)"])], facts: ["AT(P0)",'
    yield from (f'"LINK(P{at}, P{at + 1})",' for at in range(steps))
    yield f'], goal: ["AT(P{steps})"])'


def library(rules):
    """True lessons, as `akin learn` writes them, few of which fit any one design."""
    dice, sides = random.Random(4), []

    def expressions(blocks):
        if not blocks:
            return [dice.choice("abcd")] * 2
        operator, left = dice.choice(["And", "Or", "Xor", "Add", "Multiply"]), dice.randrange(blocks)
        (a, same_a), (b, same_b) = expressions(left), expressions(blocks - 1 - left)
        return f"{operator}({a}, {b})", f"{operator}({same_b}, {same_a})"

    yield 'Library(version: 1, name: "large", blocks: ['
    for at in range(rules):
        before, after = expressions(dice.randint(4, 7))
        sides.append(after)
        inputs = ", ".join(f'"{name}: width"' for name in "abcd")
        yield f'(name: "Lesson{at}", parameters: ["width = 4"], inputs: [{inputs}], outputs: ["y: width"], body: ["y = {before}"]),'
    yield "], rules: ["
    for at, after in enumerate(sides):
        yield f'(name: "lesson{at}", implements: "Lesson{at}", right: ["y = {after}"], origin: (before: "a.v", after: "b.v", instances: 1)),'
    yield "])"


def cells(count):
    """The name, inputs and formula of a complete set of cells, and then of random ones."""
    dice = random.Random(5)
    yield from [("INV", "A", "!A"), ("NAND", "AB", "!(A*B)")]
    for at in range(count):
        pins = "ABCDE"[: dice.randint(2, 5)]
        formula = pins[0]
        for pin in pins[1:]:
            formula = f"({formula}{dice.choice('*+')}{dice.choice(['', '!'])}{pin})"
        yield f"C{at}", pins, f"!{formula}"


def genlib(count):
    yield from (f"GATE {name} {2 * len(pins)} Y={formula}; PIN * UNKNOWN 1 999 {len(pins)} 0 {len(pins)} 0" for name, pins, formula in cells(count))


def liberty(count):
    yield 'library (large) { lu_table_template (t) { variable_1 : input_net_transition; variable_2 : total_output_net_capacitance;'
    yield 'index_1 ("1, 2, 3, 4, 5, 6, 7"); index_2 ("1, 2, 3, 4, 5, 6, 7"); }'
    values = ", ".join(['"1.01, 1.22, 1.43, 1.64, 1.85, 2.06, 2.27"'] * 7)
    tables = " ".join(f"{name} (t) {{ values ({values}); }}" for name in ("cell_rise", "cell_fall", "rise_transition", "fall_transition"))
    for name, pins, formula in cells(count):
        yield f"cell ({name}) {{ area : {2 * len(pins)};"
        yield from (f"pin ({pin}) {{ direction : input; capacitance : 1; }}" for pin in pins)
        yield f'pin (Y) {{ direction : output; function : "{formula}";'
        yield from (f'timing () {{ related_pin : "{pin}"; {tables} }}' for pin in pins)
        yield "} }"
    yield "}"


def runaway(wider):
    """A library whose rule builds an adder from a wider one."""
    yield f'(version: 1, name: "runaway", rules: [(name: "wider", implements: "Add", right: ["y = extend(Add({wider}), width)"])])'
