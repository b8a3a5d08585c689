//! Built firmware, as ELF and as UF2.

use std::collections::BTreeMap;
use std::io::Write;

use object::Endianness;
use object::elf::{FileHeader32, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use tempfile::TempPath;

use crate::{Board, Error, Firmware, cargo, project};

const PAGE_BYTES: usize = 256;
const BLOCK_BYTES: usize = 512;
const START_MAGIC: [u32; 2] = [0x0a32_4655, 0x9e5d_5157];
const END_MAGIC: u32 = 0x0ab1_6f30;
const HAS_FAMILY: u32 = 0x2000;

/// A board's program, ready to flash.
pub struct Image {
    board: &'static Board,
    elf: Vec<u8>,
}

impl Image {
    /// Builds the project that [`export_project`](crate::export_project) would write. The first
    /// build for a board compiles its HAL, which takes a minute or two.
    pub fn build(firmware: &Firmware, board: &'static Board) -> Result<Self, Error> {
        let files = project::board_project(firmware, board)?;
        let elf = cargo::build(
            &files,
            board.name,
            board.target,
            &format!("lenc-{}", board.name),
        )?;
        Ok(Self::from_elf(elf, board))
    }

    /// A program that was built elsewhere, such as in an exported project.
    pub fn from_elf(elf: Vec<u8>, board: &'static Board) -> Self {
        Self { board, elf }
    }

    /// The ELF file.
    pub fn elf(&self) -> &[u8] {
        &self.elf
    }

    /// The bytes that it puts into flash.
    pub fn flash_bytes(&self) -> Result<usize, Error> {
        Ok(self.segments()?.iter().map(|(_, bytes)| bytes.len()).sum())
    }

    /// The file to copy to a board that shows itself as a drive.
    pub fn uf2(&self) -> Result<Vec<u8>, Error> {
        let family = self.board.uf2_family()?;
        let mut pages = BTreeMap::new();
        for (start, bytes) in self.segments()? {
            for (address, &byte) in (start..).zip(bytes) {
                pages.entry(address / PAGE_BYTES).or_insert([0; PAGE_BYTES])
                    [address % PAGE_BYTES] = byte;
            }
        }
        // The RP2040's ROM finds a sector to erase by the block's number, so no page may be left out.
        let first = pages.keys().next().copied().unwrap_or(0);
        let count = pages.keys().next_back().map_or(0, |last| last + 1 - first);
        let mut file = Vec::new();
        for number in 0..count {
            let address = (first + number) * PAGE_BYTES;
            let fields = [address, PAGE_BYTES, number, count].map(|field| field as u32);
            let header = [&START_MAGIC[..], &[HAS_FAMILY], &fields, &[family]].concat();
            file.extend(header.into_iter().flat_map(u32::to_le_bytes));
            file.extend(pages.get(&(first + number)).unwrap_or(&[0; PAGE_BYTES]));
            file.resize((number + 1) * BLOCK_BYTES - size_of_val(&END_MAGIC), 0);
            file.extend(END_MAGIC.to_le_bytes());
        }
        Ok(file)
    }

    /// The ELF file on disk for another program, until the path is dropped.
    pub(crate) fn temporary_file(&self) -> Result<TempPath, Error> {
        let file = tempfile::Builder::new()
            .prefix("lenc-")
            .suffix(".elf")
            .tempfile();
        let file = file.and_then(|mut file| file.write_all(&self.elf).map(|()| file));
        Ok(file
            .map_err(Error::at(&std::env::temp_dir()))?
            .into_temp_path())
    }

    /// Each load address with its bytes.
    fn segments(&self) -> Result<Vec<(usize, &[u8])>, Error> {
        let elf = &self.elf[..];
        let header = FileHeader32::<Endianness>::parse(elf)?;
        let endian = header.endian()?;
        let segments = header.program_headers(endian, elf)?.iter();
        let loaded = segments.filter(|segment| segment.p_type(endian) == PT_LOAD);
        let placed = loaded.filter_map(|segment| {
            Some((
                segment.p_paddr(endian) as usize,
                segment.data(endian, elf).ok()?,
            ))
        });
        Ok(placed.collect())
    }
}
