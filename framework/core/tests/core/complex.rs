use crate::support::*;
use scicube_core::device_tests;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

device_tests!(arithmetic);

#[cube(launch)]
fn operate<F: Real, N: Size>(items: Items, parts: &Buffer<F>, out: &mut Buffer<F>) {
    for _ in items.start()..items.end() {
        let a = Complex::<F, N>::new(Vector::new(parts[0]), Vector::new(parts[1]));
        let b = Complex::<F, N>::new(Vector::new(parts[2]), Vector::new(parts[3]));
        let large = Vector::new(parts[4]);
        let mut power = a;
        for _ in 0..2 {
            power = power * a;
        }
        put::<F, N>(out, 0usize, a + b);
        put::<F, N>(out, 1usize, a - b);
        put::<F, N>(out, 2usize, a * b);
        put::<F, N>(out, 3usize, a / b);
        put::<F, N>(out, 4usize, a.scale(large) / b.scale(large));
        put::<F, N>(out, 5usize, a.conj().scale(b.norm_sqr()));
        put::<F, N>(out, 6usize, Complex::<F, N>::unit(a.re));
        put::<F, N>(
            out,
            7usize,
            Complex::<F, N>::unit_turns(a.re * constant::<F, N>(0.25)),
        );
        put::<F, N>(out, 8usize, power);
    }
}

#[cube]
fn put<F: Real, N: Size>(out: &mut [F], slot: usize, z: Complex<F, N>) {
    out[2 * slot] = z.re.extract(0usize);
    out[2 * slot + 1] = z.im.extract(0usize);
}

fn arithmetic<F: Real>(device: &Device) {
    let parts = upload::<F>(device, &[3.0, 4.0, 1.0, -2.0, either::<F, _>(1e30, 1e300)]);
    let out = DeviceArray::<F>::uninit(device, 18).unwrap();
    let lanes = device.limits().lanes::<F>();
    launch!(
        Launch::items(1),
        device,
        operate::<F>[lanes](parts.arg(), out.arg(),)
    )
    .unwrap();
    let want = [
        (4.0, 2.0),
        (2.0, 6.0),
        (11.0, -2.0),
        (-1.0, 2.0),
        (-1.0, 2.0),
        (15.0, -20.0),
        (libm::cos(3.0), libm::sin(3.0)),
        (0.0, -1.0),
        (-117.0, 44.0),
    ];
    for (got, (re, im)) in download(&out).chunks(2).zip(want) {
        let error = (got[0] - re).hypot(got[1] - im) / re.hypot(im);
        assert!(
            error <= 4.0 * F::PRECISION.epsilon(),
            "{got:?} is not {re} + {im}i"
        );
    }
}
