//! CMSIS-DSP, built with GCC from its source package.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

use super::cores::CORES;
use super::root;
use crate::tools::output;

const VERSION: &str = "1.10.3";
const SOURCES: [&str; 10] = [
    "BasicMathFunctions/arm_shift_q15.c",
    "CommonTables/arm_common_tables.c",
    "CommonTables/arm_const_structs.c",
    "MatrixFunctions/arm_mat_vec_mult_q15.c",
    "TransformFunctions/arm_bitreversal.c",
    "TransformFunctions/arm_bitreversal2.c",
    "TransformFunctions/arm_cfft_q15.c",
    "TransformFunctions/arm_cfft_radix4_q15.c",
    "TransformFunctions/arm_rfft_init_q15.c",
    "TransformFunctions/arm_rfft_q15.c",
];
const FLAGS: &str = "-O3 -mthumb -DARM_MATH_LOOPUNROLL -ffunction-sections -fdata-sections -nostartfiles \
    -Wl,--gc-sections,--entry=reset,--undefined=vectors,--section-start=.vector_table=0,-Ttext=0x100,-Tdata=0x20000000";

/// On each core, the cycles for a multiply-accumulate of its product, and for a sample of its FFT.
pub fn measure(work: &Path) -> Result<[[f64; 2]; 2]> {
    let package = work.join(format!("cmsisdsp-{VERSION}"));
    if !package.exists() {
        output(
            Command::new("python3")
                .args("-m pip download --quiet --no-deps --no-binary cmsisdsp".split(' '))
                .arg(format!("cmsisdsp=={VERSION}"))
                .current_dir(work),
        )?;
        let archive = format!("cmsisdsp-{VERSION}.tar.gz");
        output(
            Command::new("tar")
                .args(["xzf", &archive])
                .current_dir(work),
        )?;
    }
    let ours = root().join("xtask/device/cmsis");
    let mut figures = [[0.0; 2]; 2];
    for (index, core) in CORES.iter().enumerate() {
        let program = work.join(format!("cmsis-{}", core.name));
        output(
            Command::new("arm-none-eabi-gcc")
                .args(FLAGS.split(' ').chain(core.gcc_flags.split(' ')))
                .args(["-I../Include", "-I../PrivateInclude", "-I"])
                .args([&ours, &ours.join("peers.c")])
                .args(SOURCES)
                .arg("-o")
                .arg(&program)
                .current_dir(package.join("Source")),
        )?;
        let [product, fft] = core.cycles(&program)?[..] else {
            bail!("the CMSIS-DSP program stopped early");
        };
        (figures[0][index], figures[1][index]) = (product / (32.0 * 256.0), fft / 256.0);
    }
    Ok(figures)
}
