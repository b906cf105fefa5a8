/// Makes a `#[cube]` method an operator in kernels, which `#[cube]` itself cannot do. `$expansion`
/// is the method that `#[cube]` generated from `$method`.
macro_rules! operator {
    ($Type:ident, $Expand:ident, <$($T:ident: $Bound:ident),+>:
     $Op:ident::$op:ident, $OpExpand:ident::$op_expansion:ident
     => $method:ident, $expansion:ident) => {
        impl<$($T: $Bound),+> std::ops::$Op for $Type<$($T),+> {
            type Output = Self;

            fn $op(self, other: Self) -> Self {
                self.$method(other)
            }
        }

        impl<$($T: $Bound),+> $OpExpand for $Expand<$($T),+> {
            fn $op_expansion(self, scope: &Scope, other: Self) -> Self {
                self.$expansion(scope, other)
            }
        }
    };
}

pub(super) use operator;
