//! A manifest as its owner keeps it: a file, and others beside it that it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cloister::weights;
use cloister_keeper::OwnerKeys;
use cloister_protocol::manifest::{Bundle, Manifest, Model};

use crate::exit::{Context, Exit};

pub struct Source<'a> {
    path: &'a Path,
    text: String,
    manifest: Manifest,
    files: BTreeMap<String, Vec<u8>>,
}

impl<'a> Source<'a> {
    pub fn read(path: &'a Path) -> Result<Self, Exit> {
        let read = |path: &Path| {
            cloister::text::read_file(path).context(format_args!("cannot read {}", path.display()))
        };
        let text = read(path)?;
        let manifest = Manifest::parse(&text).context(path.display())?;
        // The keeper would refuse too, but only after a download of the model.
        cloister_keeper::secrets(&manifest)?;
        let mut files = BTreeMap::new();
        for name in manifest.servers().filter_map(|server| server.ca) {
            files.insert(name.to_owned(), read(&folder(path).join(name))?.into_bytes());
        }
        Ok(Self { path, text, manifest, files })
    }

    /// The bundle under the owner's `keys`, and the file of the embedded model, fetched if need be.
    pub async fn bundle(self, keys: &OwnerKeys) -> Result<(Bundle, Option<PathBuf>), Exit> {
        let weights = match &self.manifest.model {
            Model::Embedded(model) => {
                Some(weights::obtain(&model.weights, folder(self.path)).await?)
            }
            Model::Remote(_) => None,
        };
        let pins = keys.pins(weights.as_ref().map(|weights| weights.sha256))?;
        let bundle = Bundle::assemble(self.text, self.files, pins).context(self.path.display())?;
        Ok((bundle, weights.map(|weights| weights.path)))
    }
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
