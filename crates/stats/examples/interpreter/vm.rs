//! A stack machine whose instructions rewrite themselves for the operands that they see.

use jitkit_stats::Detail;

use super::families::*;

/// How often a generic instruction runs before it tries to specialize, and a specialized one
/// misses before it gives up.
const PATIENCE: u8 = 8;

pub(crate) struct Shape {
    name: &'static str,
    fields: &'static [&'static str],
    /// An attribute that is worked out from the fields.
    computed: Option<&'static str>,
}

pub(crate) static SHAPES: [Shape; 3] = [
    Shape { name: "Point", fields: &["x", "y"], computed: None },
    Shape { name: "Pixel", fields: &["colour", "x", "y"], computed: None },
    Shape { name: "Diagonal", fields: &["x"], computed: Some("y") },
];

struct Object {
    shape: &'static Shape,
    fields: Vec<Value>,
}

#[derive(Clone, Copy)]
enum Value {
    Int(i64),
    Float(f64),
}

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Multiply,
}

#[derive(Clone, Copy)]
enum Instruction {
    LoadAttr { name: &'static str, wait: u8 },
    LoadField { name: &'static str, shape: &'static Shape, index: usize, misses_left: u8 },
    Binary { operator: Operator, wait: u8 },
    BinaryInt { operator: Operator, misses_left: u8 },
}

/// Sums `x * x + y * y` over `rounds` objects, which take turns among the first `shapes` shapes.
pub(crate) fn sum_of_lengths(shapes: usize, rounds: usize) -> i64 {
    let value = |shape: &Shape, name| match (shape.name, name) {
        ("Diagonal", _) => Value::Float(3.0),
        (_, "x") => Value::Int(3),
        _ => Value::Int(4),
    };
    let object =
        |shape| Object { shape, fields: shape.fields.iter().map(|&it| value(shape, it)).collect() };
    let objects: Vec<Object> = SHAPES[..shapes].iter().map(object).collect();

    let load = |name| Instruction::LoadAttr { name, wait: PATIENCE };
    let [add, multiply] = [Operator::Add, Operator::Multiply]
        .map(|operator| Instruction::Binary { operator, wait: PATIENCE });
    let mut code = [load("x"), load("x"), multiply, load("y"), load("y"), multiply, add];
    let mut stack = Vec::new();
    let run = |object| {
        code.iter_mut().for_each(|instruction| step(instruction, object, &mut stack));
        stack.pop().map_or(0, |length| length.as_float() as i64)
    };
    objects.iter().cycle().take(rounds).map(run).sum()
}

// The dispatch belongs in the loop, as in any interpreter that cares for speed.
#[inline(always)]
fn step(instruction: &mut Instruction, object: &Object, stack: &mut Vec<Value>) {
    let mut operands = || (stack.pop().expect("an operand"), stack.pop().expect("an operand"));
    let result = match instruction {
        Instruction::LoadField { shape, index, .. } if std::ptr::eq(*shape, object.shape) => {
            LoadAttr::hit();
            object.fields[*index]
        }
        &mut Instruction::LoadField { name, ref mut misses_left, .. } => {
            LoadAttr::miss();
            if count_down(misses_left) {
                LoadAttr::deopt();
                *instruction = Instruction::LoadAttr { name, wait: PATIENCE };
            }
            object.get(name)
        }
        &mut Instruction::LoadAttr { name, ref mut wait } => {
            LoadAttr::deferred();
            if count_down(wait) {
                *instruction = specialize_load(name, object.shape);
            }
            object.get(name)
        }
        &mut Instruction::BinaryInt { operator, ref mut misses_left } => match operands() {
            (Value::Int(a), Value::Int(b)) => {
                BinaryOp::hit();
                Value::Int(operator.apply(a, b))
            }
            (a, b) => {
                BinaryOp::miss();
                if count_down(misses_left) {
                    BinaryOp::deopt();
                    *instruction = Instruction::Binary { operator, wait: PATIENCE };
                }
                operator.apply_generic(a, b)
            }
        },
        &mut Instruction::Binary { operator, ref mut wait } => {
            BinaryOp::deferred();
            let (a, b) = operands();
            if count_down(wait) {
                *instruction = specialize_binary(operator, a, b);
            }
            operator.apply_generic(a, b)
        }
    };
    stack.push(result);
}

fn count_down(counter: &mut u8) -> bool {
    *counter -= 1;
    *counter == 0
}

fn specialize_load(name: &'static str, shape: &'static Shape) -> Instruction {
    if let Some(index) = shape.index_of(name) {
        LoadAttr::specialization_success();
        return Instruction::LoadField { name, shape, index, misses_left: PATIENCE };
    }
    let reason = if shape.computed == Some(name) { LoadAttr::Computed } else { LoadAttr::NotFound };
    reason.fail_with(|| Detail::new(shape.name, name));
    Instruction::LoadAttr { name, wait: u8::MAX - 1 }
}

fn specialize_binary(operator: Operator, a: Value, b: Value) -> Instruction {
    if let (Value::Int(_), Value::Int(_)) = (a, b) {
        BinaryOp::specialization_success();
        return Instruction::BinaryInt { operator, misses_left: PATIENCE };
    }
    BinaryOp::NotIntegers.fail();
    Instruction::Binary { operator, wait: u8::MAX - 1 }
}

impl Shape {
    fn index_of(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|&field| field == name)
    }
}

impl Object {
    fn get(&self, name: &str) -> Value {
        self.fields[self.shape.index_of(name).unwrap_or(0)]
    }
}

impl Value {
    fn as_float(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }
}

impl Operator {
    fn apply<T: std::ops::Add<Output = T> + std::ops::Mul<Output = T>>(self, a: T, b: T) -> T {
        match self {
            Self::Add => a + b,
            Self::Multiply => a * b,
        }
    }

    fn apply_generic(self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Value::Int(a), Value::Int(b)) => Value::Int(self.apply(a, b)),
            _ => Value::Float(self.apply(a.as_float(), b.as_float())),
        }
    }
}
