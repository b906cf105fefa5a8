//! CubeCL's `x.exp()`, `F::sin(x)` and the like give wrong f64 values on some devices, and need the
//! toolkit on CUDA. So each is replaced by ours before a kernel is compiled.

use super::{derived, exponential, power, trigonometry};
use crate::Real;
use cubecl::frontend::cast_value;
use cubecl::ir::dialect::math::*;
use cubecl::ir::interfaces::TypedExt;
use cubecl::ir::prelude::*;
use cubecl::prelude::{CubePrimitive, DynamicSize, Scope, Vector};
use pliron::builtin::{attributes::IntegerAttr, ops::ConstantOp};

/// A constant power up to this is a product.
const MOST_FACTORS: i64 = 8;

struct LanesMarker;
type Lanes = DynamicSize<LanesMarker>;

/// Replaces `op`, if it is one of them.
pub(crate) fn replace(ctx: &mut Context, rewriter: &mut MatchRewriter, op: Ptr<Operation>) {
    let Some([single, double]) = replacement(ctx, op) else {
        return;
    };
    rewriter.set_insertion_point_before_operation(op);
    let result = op.deref(ctx).get_result(0);
    let operands = Vec::from_iter(op.deref(ctx).operands());
    let scope = Scope::from_context_and_inserter(ctx, rewriter);
    scope.register_size::<Lanes>(result.vector_size(scope.ctx()));
    let value = match result.scalar_ty(scope.ctx()) == f64::__expand_as_type(&scope) {
        true => double(&scope, &operands),
        false => single(&scope, &operands),
    };
    let value = cast_value(&scope, value, result.get_type(scope.ctx()));
    rewriter.replace_operation_with_values(ctx, op, vec![value]);
}

type Function = fn(&Scope, &[Value]) -> Value;

fn operand<F: Real>(
    scope: &Scope,
    value: Value,
) -> cubecl::prelude::NativeExpand<Vector<F, Lanes>> {
    cast_value(scope, value, Vector::<F, Lanes>::__expand_as_type(scope)).into()
}

/// Our function for this operation, in f32 and in f64.
fn replacement(ctx: &Context, op: Ptr<Operation>) -> Option<[Function; 2]> {
    macro_rules! table {
        ($($Op:ident => $module:ident::$name:ident($($i:literal),+),)+) => {$(
            if op.is_op::<$Op>(ctx) {
                fn call<F: Real>(scope: &Scope, operands: &[Value]) -> Value {
                    let value = $module::$name::expand(scope, $(operand::<F>(scope, operands[$i])),+);
                    value.expand.read_value(scope)
                }
                return Some([call::<f32>, call::<f64>]);
            }
        )+};
    }
    table! {
        ExpOp => exponential::exp(0),
        LogOp => exponential::ln(0),
        CbrtOp => power::cbrt(0),
        PowfOp => power::pow(0, 1),
        ArcTan2Op => trigonometry::atan2(0, 1),
        SinOp => derived::sin(0),
        CosOp => derived::cos(0),
        TanOp => derived::tan(0),
        ArcSinOp => derived::asin(0),
        ArcCosOp => derived::acos(0),
        ArcTanOp => derived::atan(0),
        Expm1Op => derived::exp_m1(0),
        Log1pOp => derived::ln_1p(0),
        SinhOp => derived::sinh(0),
        CoshOp => derived::cosh(0),
        TanhOp => derived::tanh(0),
        ArcSinhOp => derived::asinh(0),
        ArcCoshOp => derived::acosh(0),
        ArcTanhOp => derived::atanh(0),
        ErfOp => derived::erf(0),
        HypotOp => derived::hypot(0, 1),
        RhypotOp => derived::inverse_hypot(0, 1),
        RcbrtOp => derived::inverse_cbrt(0),
    }
    (op.is_op::<PowiOp>(ctx)).then_some([whole_power::<f32>, whole_power::<f64>])
}

fn whole_power<F: Real>(scope: &Scope, operands: &[Value]) -> Value {
    let ctx = scope.ctx();
    let constant = (operands[1].defining_op()).and_then(|op| op.as_op::<ConstantOp>(ctx));
    let exponent = constant.and_then(|op| {
        let value = op.get_value(ctx);
        let value: &dyn pliron::attribute::Attribute = &*value;
        Some(value.downcast_ref::<IntegerAttr>()?.value().to_i64())
    });
    let base = operand::<F>(scope, operands[0]);
    let power = match exponent.filter(|n| n.abs() <= MOST_FACTORS) {
        Some(n) => derived::small_power::expand(scope, base, n as i32),
        None => power::pow::expand(scope, base, operand(scope, operands[1])),
    };
    power.expand.read_value(scope)
}
