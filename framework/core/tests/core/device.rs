use crate::support::*;
use scicube_core::reduce::{Rows, sum};
use scicube_core::{Device, DeviceChoice, DeviceKind, Error, Precision, Real, device_tests};

device_tests!(
    opens_by_the_name_it_prints,
    a_kernel_with_too_many_arrays_is_refused,
    a_read_that_has_begun_is_not_changed_by_later_work
);

fn a_kernel_with_too_many_arrays_is_refused<F: Real>(device: &Device) {
    let sum_with = |arrays| {
        let device = device.with_limits(|limits| limits.arrays_per_kernel = arrays);
        sum(&upload::<F>(&device, &[1.0, 2.0]), &Rows::whole(2))?.to_f64()
    };
    assert_fails(sum_with(1), "takes more than the 1 arrays");
    assert_eq!(sum_with(6), Ok(vec![3.0]));
}

fn a_read_that_has_begun_is_not_changed_by_later_work<F: Real>(device: &Device) {
    // Large enough to be filled in pinned memory on CUDA.
    let readings =
        [1.0, 2.0, 3.0].map(|value| upload::<F>(device, &vec![value; 1 << 17]).begin_read());
    let totals = readings.map(|own| own?.read(|values| values.iter().map(|own| own.widen()).sum()));
    assert_eq!(
        totals,
        [1.0, 2.0, 3.0].map(|value| Ok(value * f64::from(1 << 17)))
    );
}

#[test]
fn only_a_software_driver_has_mesas_limit_on_loops() {
    let [(_, card), _, (_, software)] = scicube_core::testing::gpus();
    assert!(card.steps_per_unit > 65_535 && software.steps_per_unit < 65_535);
    for device in Device::all() {
        assert_eq!(
            device.limits().steps_per_unit < 65_535,
            device.is_software(),
            "{device}"
        );
    }
}

#[test]
fn choices_parse() {
    use DeviceChoice::{Auto, Gpu, Numbered};
    let choices = [
        ("auto", Auto),
        ("CPU", Numbered(DeviceKind::Cpu, 0)),
        ("cuda:3", Numbered(DeviceKind::Cuda, 3)),
        ("wgpu", Numbered(DeviceKind::Wgpu, 0)),
        ("2", Gpu(2)),
    ];
    for (text, choice) in choices {
        assert_eq!(text.parse(), Ok(choice));
    }
    for text in ["", "gpu", "cuda:", "cuda:-1", "wgpu:0:0", "-1"] {
        assert_fails(
            text.parse::<DeviceChoice>(),
            &format!("unknown device `{text}`"),
        );
    }
}

#[test]
fn precisions_parse() {
    for &precision in Precision::ALL {
        assert_eq!(precision.to_string().to_uppercase().parse(), Ok(precision));
    }

    assert_fails("double".parse::<Precision>(), "f32 or f64");
}

fn opens_by_the_name_it_prints<F: Real>(device: &Device) {
    let printed = device.to_string();
    let choice = printed.split(' ').next().unwrap().parse().unwrap();
    assert_eq!(Device::open(choice).unwrap().to_string(), printed);
    assert!(
        Device::all()
            .iter()
            .any(|other| other.to_string() == printed)
    );
    assert!(device.precisions().contains(&F::PRECISION));
}

#[test]
fn absent_devices_are_errors() {
    for text in ["cpu:99", "cuda:99", "hip:99", "wgpu:99", "99"] {
        let opened = Device::open(text.parse().unwrap());
        assert!(
            matches!(opened, Err(Error::NoDevice(_))),
            "{text}: {opened:?}"
        );
    }
}

/// CubeCL's default start-up panics without an adapter. Drivers load once in a process, so the
/// test runs itself again with none to be found.
#[test]
#[cfg(all(
    target_os = "linux",
    feature = "cpu",
    feature = "cuda",
    feature = "wgpu"
))]
fn no_driver_is_an_error() {
    const CHILD: &str = "SCICUBE_TEST_WITHOUT_DRIVERS";
    if std::env::var_os(CHILD).is_some() {
        assert_fails(Device::open("wgpu".parse().unwrap()), "needs a Vulkan");
        assert_fails(
            Device::open("cuda".parse().unwrap()),
            "needs an NVIDIA card",
        );
        assert_eq!(Device::auto().unwrap().kind(), DeviceKind::Cpu);
        return;
    }
    let hidden = [
        "VK_ICD_FILENAMES",
        "VK_DRIVER_FILES",
        "__EGL_VENDOR_LIBRARY_FILENAMES",
        "CUDA_VISIBLE_DEVICES",
    ];
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "device::no_driver_is_an_error"])
        .env(CHILD, "1")
        .envs(hidden.map(|name| (name, "/none")))
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
}
