//! What a column says is used, or the file is refused.

use scicube::matching::Binary;
use scicube::matching::files::{Models, read_waveforms};
use scicube::mie::files::{Unit, read_spheres};
use scicube::ot::files::{SensorColumns, SurveyColumns, read_readings, read_survey};
use scicube_formats::Result;

use super::support::{assert_refused, curve, read, with_file};

/// The same table with each separator, letter case, line end and title.
fn savings(text: &str) -> Vec<String> {
    let mut all = Vec::new();
    for separator in [",", ";", "\t", "|", " , "] {
        let text = text.replace(',', separator);
        for text in [text.to_uppercase(), text.to_lowercase(), text] {
            all.extend(["\n", "\r\n", "\r"].map(|end| text.replace('\n', end)));
            all.push(format!("Observations of 2024\n\n{text}"));
        }
    }
    all
}

#[test]
fn times_become_days_from_their_origin() {
    for (name, cell, days, origin) in [
        ("time (h)", 12.0, 0.5, None),
        ("time_s", 43_200.0, 0.5, None),
        ("t [min]", 720.0, 0.5, None),
        ("Hours", 12.0, 0.5, None),
        ("times", 12.0, 12.0, None),
        ("elapsed time in hours", 12.0, 0.5, None),
        ("unix_time", 864e6, 10_000.0, Some(2_440_587.5)),
        ("timestamp", 864e6, 10_000.0, None),
        ("BJD - 2457000", 1400.0, 1400.0, Some(2_457_000.0)),
        ("Time [BJD-2454833.0]", 200.0, 200.0, Some(2_454_833.0)),
        ("MJD-50000", 8000.0, 8000.0, Some(2_450_000.5)),
        ("time_btjd", 1400.0, 1400.0, Some(2_457_000.0)),
        ("mjd", 58_000.0, 58_000.0, Some(2_400_000.5)),
        ("mjd", 2_458_000.0, 2_458_000.0, Some(0.0)),
        ("hjd", 8000.0, 8000.0, None),
    ] {
        for text in savings(&format!("{name},flux\n{cell},1\n{cell},2\n")) {
            let curve = curve(&text, "");
            assert_eq!((curve.time[0], curve.time_origin), (days, origin), "{text}");
        }
    }
    assert_eq!(
        curve("BJD - 2457000 flux\n1400 1\n1401 2\n", "").time_origin,
        Some(2_457_000.0)
    );
    let xray = curve(
        "# MJDREF = 50814\n# TIMEUNIT = 's'\ntime,flux\n86400,1\n",
        "",
    );
    assert_eq!((xray.time[0], xray.time_origin), (1.0, Some(2_450_814.5)));
    assert_refused(read("time (frames),flux\n1,2\n", ""), "--columns time=time");
    assert_eq!(curve("time (frames),flux\n1,2\n", "time=time").time, [1.0]);
}

#[test]
fn comments_may_give_the_units() {
    for above in [
        "# units: h, mag\ntime,flux",
        "# time flux\n# [h] [mag]",
        "# Column 1: Time (hours)\n# Column 2: Magnitude",
        "# Times are in hours.\n# flux unit: mag\ntime,flux",
    ] {
        let curve = curve(format!("{above}\n12,9.5\n24,9.5\n"), "");
        assert_eq!((curve.time[0], curve.magnitudes), (0.5, true), "{above}");
    }
    assert_eq!(
        curve("# time: evening\ntime\tflux\nN\tN\n12\t9\n", "").time,
        [12.0]
    );
}

#[test]
fn the_only_column_with_a_roles_word_takes_that_role() {
    let file = read(
        "exp_time,mid_time,sky_flux,Tmag,Tmag_err,photometric_band\n1,2,3,4,5,g\n",
        "",
    )
    .unwrap();
    assert_eq!(
        file.notes[0],
        "columns: time=mid_time, value=Tmag, error=Tmag_err, band=photometric_band"
    );
    assert_refused(
        read("time,star_flux,net_flux\n1,2,3\n", ""),
        "--columns value=",
    );
}

#[test]
fn a_value_of_no_stated_kind_may_be_a_magnitude() {
    for (name, is_open) in [
        ("value", true),
        ("brightness", true),
        ("brightness (Jy)", false),
        ("flux", false),
    ] {
        let curve = curve(format!("time,{name}\n1,9\n"), "");
        assert_eq!(curve.may_be_magnitudes, is_open, "{name}");
    }
}

#[test]
fn sites_have_their_own_zero_points_and_measured_colours_have_none() {
    let zero_points = |name, cell: fn(usize) -> usize| {
        let rows = (0..40).map(|row| format!("{row},5,{}\n", cell(row)));
        curve(format!("time,flux,{name}\n{}", String::from_iter(rows)), "").zero_points()
    };
    assert_eq!(zero_points("site", |row| row % 2).unwrap()[..3], [0, 1, 0]);
    assert_eq!(zero_points("color", |row| row), None);
}

#[test]
fn errors_take_the_unit_of_their_values() {
    for (header, row, want) in [
        ("mag,mag_err (mmag)", "12,5", (12.0, 0.005, true)),
        ("dmag_mmag,err", "500,250", (0.5, 0.25, true)),
        ("flux (mag(AB)),flux_err (mag)", "12,0.5", (12.0, 0.5, true)),
        ("flux (mJy),flux_err (uJy)", "3,500", (3.0, 0.5, false)),
        ("flux,flux_err (%)", "200,1", (200.0, 2.0, false)),
        ("flux_ppm,flux_err_ppm", "200,10", (200.0, 10.0, false)),
        ("rv (km/s),rv_err (m/s)", "3,500", (3.0, 0.5, false)),
        ("flux,flux_ivar", "3,4", (3.0, 0.5, false)),
        ("Vmag,e_Vmag", "9,0.5", (9.0, 0.5, true)),
    ] {
        for text in savings(&format!("time,{header}\n1,{row}\n2,{row}\n")) {
            let curve = curve(&text, "");
            assert_eq!(
                (
                    curve.value[0],
                    curve.error.expect(&text)[0],
                    curve.magnitudes
                ),
                want,
                "{text}"
            );
        }
    }
    assert_refused(
        read("time,flux (e/s),flux_err (mag)\n1,2,3\n", ""),
        "error=none",
    );
    assert_refused(
        read("time,flux,flux_err_lo,flux_err_hi\n1,2,3,4\n", ""),
        "--columns error=flux_err_lo",
    );
    assert_refused(read("time,flux,weight\n1,2,3\n", ""), "error=none");
    assert_eq!(curve("time,flux,ra,ra_err\n1,2,3,4\n", "").error, None);
}

#[test]
fn flags_are_used_or_refused() {
    let table = |name: &str, [good, bad]: [&str; 2]| {
        format!("time,flux,{name}\n1,5,{good}\n2,5,{bad}\n3,5,{good}\n")
    };
    for (name, cells) in [
        ("quality", ["0", "64"]),
        ("Quality", ["G", "B"]),
        ("flux_flag", ["", "1"]),
        ("is_outlier", ["False", "True"]),
        ("valid", ["yes", "no"]),
        ("moving", ["0", "1"]),
        ("dq", ["0", "4"]),
        ("use", ["1", "0"]),
        ("l_flux", ["", "<"]),
        ("pixelFlags_saturatedCenter", ["false", "true"]),
        ("flux.mask", ["False", "True"]),
    ] {
        for text in savings(&table(name, cells)) {
            assert_eq!(curve(&text, "").time, [1.0, 3.0], "{text}");
        }
    }
    for name in ["cc_flags", "mask", "qual_frame", "status"] {
        assert_refused(
            read(table(name, ["0", "1"]), ""),
            &format!("--columns quality={name}"),
        );
        assert_eq!(
            curve(table(name, ["0", "1"]), &format!("quality={name}")).time,
            [1.0, 3.0]
        );
        assert_eq!(curve(table(name, ["0", "1"]), "quality=none").time.len(), 3);
        assert_eq!(curve(table(name, ["0", "0"]), "").time.len(), 3);
    }
    assert_refused(read(table("flag", ["1", "0"]), ""), "2 of the 3 rows");
    assert_refused(read(table("quality", ["0.9", "0.1"]), ""), "not a flag");
    assert_eq!(
        curve("time,flux,bkg,bkg_flag\n1,5,1,0\n2,5,1,1\n", "")
            .time
            .len(),
        2
    );
}

#[test]
fn limits_and_placeholders_are_dropped_and_measurements_are_not() {
    for (values, kept) in [
        ("15.1 >14.2 <3 15.3", 2),
        ("15.1 -99.99 99.999 15.3", 2),
        ("1000.5 -999 999 1001", 3),
        ("100 99 100 100", 4),
        ("1.01 0 -1 -1e30 1 0.99", 3),
        ("1 0 1 1", 4),
        ("3 0 1 2", 4),
        ("-60 -99 45 70", 4),
    ] {
        let rows = values
            .split(' ')
            .enumerate()
            .map(|(time, value)| format!("{time}.5 {value}\n"));
        assert_eq!(
            curve(String::from_iter(rows), "").time.len(),
            kept,
            "{values}"
        );
    }
}

#[test]
fn a_time_may_be_a_placeholder() {
    assert_eq!(
        curve("mjd,mag\n58000,9\n-999,9\n58100,9\n", "").time,
        [58000.0, 58100.0]
    );
}

#[test]
fn bands_may_lie_side_by_side() {
    for header in [
        "time,g_mag,g_err,r_mag,r_err",
        "time,mag_g,magerr_g,mag_r,magerr_r",
        "time,gmag,e_gmag,rmag,e_rmag",
        "time,g,g_err,r,r_err",
        "time,flux_g,flux_g_error,flux_r,flux_r_error",
    ] {
        for text in savings(&format!("{header}\n1,10,0.1,11,0.2\n2,,,12,0.3\n")) {
            let curve = curve(&text, "");
            assert_eq!(
                (curve.value, curve.band),
                (vec![10.0, 11.0, 12.0], Some(vec![0, 1, 1])),
                "{text}"
            );
            assert_eq!(
                (curve.time, curve.error),
                (vec![1.0, 1.0, 2.0], Some(vec![0.1, 0.2, 0.3]))
            );
        }
    }
    let chosen = curve(
        "mjd_g,g_mag,g_err,mjd_r,r_mag,r_err\n1,10,0.1,2,11,0.2\n",
        "value=r_mag",
    );
    assert_eq!(
        (chosen.time, chosen.error, chosen.band),
        (vec![2.0], Some(vec![0.2]), None)
    );
    assert_eq!(curve("t,x,y,z\n1,2,3,4\n", "").value, [3.0]);
    assert_refused(read("time,g_mag,r_flux\n1,2,3\n", ""), "--columns value=");
}

#[test]
fn a_name_is_an_id_where_it_recurs_and_may_start_with_a_hash() {
    let ids = |text: &str| {
        Vec::from_iter(
            read(text, "")
                .unwrap()
                .curves
                .into_iter()
                .map(|own| (own.id, own.time.len())),
        )
    };
    for text in savings("star,time,flux\n#1,1,5\n#1,2,5\n#1 was cloudy\n7,1,5\n#7,2,5\n7,3,5\n") {
        assert_eq!(ids(&text), [("#1".into(), 2), ("7".into(), 2)], "{text}");
    }
    assert_eq!(ids("id time flux\n#1 1 5\n#2 2 5\n").len(), 2);
    assert_eq!(
        ids("name,time,flux\na.fits,1,5\nb.fits,2,5\n"),
        [("star.dat".into(), 2)]
    );
}

#[test]
fn ecsv_and_ipac_survive_other_cases_line_ends_and_titles() {
    let ecsv = "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: time, unit: h}\n# - {name: y, unit: mmag}\ntime y\n12 500\n24 nan\n";
    let ipac = "\\ A star\n|  time|    y| note|\n|double|  int| char|\n|     h| mmag|     |\n|  null|   -9| null|\n     12   500   a b \n     24    -9       \n";
    for text in [ecsv, ipac] {
        for text in [
            text.into(),
            text.to_uppercase(),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("My star\n{text}"),
        ] {
            let curve = curve(&text, "");
            assert_eq!(
                (curve.time, curve.value, curve.magnitudes),
                (vec![0.5], vec![0.5], true),
                "{text}"
            );
        }
    }
    assert_refused(read(ecsv.replace("mmag}", "mmag"), ""), "units is damaged");
}

fn binary(text: &str) -> Result<Binary> {
    let applied = Models::default().apply(with_file(text, read_waveforms)?, true, None);
    let (given, _) =
        applied.map_err(|error| scicube_formats::Error::bad_input(error.to_string()))?;
    Ok(given.parameters()[0])
}

#[test]
fn a_binarys_columns_are_used_or_refused() {
    for text in savings(
        "mass_1,mass_2,a_1,tilt_1,chi_2,chi_eff,f_final (kHz),distance (Gpc)\n20,10,0.5,3.14159,0.25,-0.25,1,2\n",
    ) {
        let row = binary(&text).unwrap();
        assert!((row.spins[0] + 0.5).abs() < 1e-9, "{text}");
        assert_eq!(
            (row.spins[1], row.f_upper, row.distance),
            (0.25, 1000.0, 2000.0)
        );
    }
    // As by LALInference's LambdaTsEta2Lambdas.
    let lambdas = binary("m1,m2,lambda_tilde,delta_lambda_tilde\n1.6,1.2,500,40\n")
        .unwrap()
        .lambdas;
    assert!(
        (lambdas[0] - 295.836).abs() < 0.01 && (lambdas[1] - 919.506).abs() < 0.01,
        "{lambdas:?}"
    );
    for (columns, cells, words) in [
        ("chi_p", "0.3", "--skip-columns chi_p"),
        ("a_1", "0.3", "spin1z"),
        ("a_1,tilt_1", "0.3,1", "tilt1"),
        ("s2y", "0.3", "s2y"),
        ("dquad_mon1", "2", "tides"),
        ("eccentricity", "0.1", "circular"),
        ("dchi3", "0.1", "relativity"),
        ("phase_order", "4", "post-Newtonian"),
        ("spin1z,chi1", "0.3,0.4", "they differ"),
        ("distance (ly)", "9", "mpc"),
    ] {
        assert_refused(
            binary(&format!("mass1,mass2,{columns}\n20,10,{cells}\n")),
            words,
        );
    }
    assert_refused(binary("mass_1_source,mass_2_source\n20,10\n"), "redshift");
    binary("mass1,mass2,chi_p,chisq,phase_order,ra\n20,10,0,7,-1,2\n").unwrap();
}

#[test]
fn a_survey_may_number_its_sensors_and_its_samples() {
    let rows = |extra: &dyn Fn(usize) -> String| {
        String::from_iter((0..12).map(|row| format!("-5{row},-6{row},-7{row},{}\n", extra(row))))
    };
    let names = |text: &str, skipped: &[&str]| {
        let columns = SurveyColumns {
            skipped: skipped.iter().map(ToString::to_string).collect(),
            ..Default::default()
        };
        with_file(text, |path| read_survey(path, &columns))
            .map(|own| (own.columns.names().join(" "), own.readings.len()))
    };
    let room = |row| ["hall", "den"][row / 6];
    for text in savings(&format!("1,2,3,room\n{}", rows(&|row| room(row).into()))) {
        assert_eq!(names(&text, &[]).unwrap(), ("1 2 3".into(), 12), "{text}");
    }
    let with = |name, cell: &dyn Fn(usize) -> usize| {
        format!(
            "a,b,c,room,{name}\n{}",
            rows(&|row| format!("{},{}", room(row), cell(row)))
        )
    };
    assert_eq!(
        names(&with("packet", &|row| row % 6), &[]).unwrap().0,
        "a b c"
    );
    assert_eq!(
        names(&with("burst_no", &|row| row * row), &[]).unwrap().0,
        "a b c"
    );
    assert_refused(
        names(&with("lux", &|row| row * row), &[]),
        "--skip-columns lux",
    );
    assert_eq!(
        names(&with("lux", &|row| row * row), &["none"]).unwrap().0,
        "a b c lux"
    );
    let readings = with_file("0,1,2\n-50,-60,-70\n", |path| {
        read_readings(path, &SensorColumns::new(3, Vec::new()), &[])
    });
    assert_eq!(readings.unwrap().rows[0], [-50.0, -60.0, -70.0]);
}

#[test]
fn a_spheres_index_is_used_or_refused() {
    let index = |text: &str| {
        with_file(text, |path| read_spheres(path, None, Unit::NANOMETRE)).map(|own| own.indices)
    };
    for columns in [
        "n,kappa\n0,0,0,1,1,2",
        "eps1,eps2\n0,0,0,1,-3,4",
        "n_re,n_im,id\n0,0,0,1,1,2,7",
    ] {
        for text in savings(&format!("x,y,z,r,{columns}\n")) {
            assert!(
                (index(&text).unwrap()[0] - scicube::mie::Complex64::new(1.0, 2.0)).norm() < 1e-12,
                "{text}"
            );
        }
    }
    for columns in [
        "n,damping\n0,0,0,1,1,2",
        "index\n0,0,0,1,1.5",
        "shell_radius\n0,0,0,1,2",
    ] {
        assert_refused(index(&format!("x,y,z,r,{columns}\n")), "--sphere-columns");
    }
}
