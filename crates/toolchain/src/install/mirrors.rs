//! Where to ask for a package: at the mirror that the user's conda, pip or apt has, or else at the public host.

use std::process::Command;

use anyhow::{Context, Result};

use super::download::curl;
use super::packages::{Package, Registry};
use crate::words::{output, variable};

/// The addresses to try, in order.
pub fn addresses(package: &Package) -> Result<Vec<String>> {
    let file = package.file;
    Ok(match package.registry {
        Registry::CondaForge => {
            let host = conda_alias().unwrap_or_else(|| "https://conda.anaconda.org".into());
            vec![format!("{}/conda-forge/linux-64/{file}", host.trim_end_matches('/'))]
        }
        Registry::PyPi { project, folder } => match pip_index() {
            Some(index) => {
                let address = format!("{}/{project}/", index.trim_end_matches('/'));
                let page = output(curl(&address).args(["--silent", "--header", "Accept: text/html"]));
                let page = page.with_context(|| format!("can't read the page of {project} in pip's index"))?;
                let found = link_to(file, &address, &String::from_utf8_lossy(&page));
                vec![found.with_context(|| format!("pip's index doesn't have {file}"))?]
            }
            None => vec![format!("https://files.pythonhosted.org/packages/{folder}/{file}")],
        },
        // A mirror may have only the machine's own release, and old releases move to the archive.
        Registry::Debian { folder } => {
            let hosts = ["https://deb.debian.org/debian".into(), "https://archive.debian.org/debian".into()];
            let address = |host: String| format!("{}/pool/main/{folder}/{file}", host.trim_end_matches('/'));
            apt_mirror().into_iter().chain(hosts).map(address).collect()
        }
    })
}

fn setting(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name)?.into_string().ok())
}

fn first_line(program: &str, arguments: &[&str]) -> Option<String> {
    let text = String::from_utf8(output(Command::new(program).args(arguments)).ok()?).ok()?;
    text.lines().next().map(str::to_owned)
}

fn conda_alias() -> Option<String> {
    setting(&["CONDA_CHANNEL_ALIAS", "MAMBA_CHANNEL_ALIAS"]).or_else(|| {
        let file = variable("CONDARC").map(Into::into).or_else(|| Some(std::env::home_dir()?.join(".condarc")))?;
        let settings = std::fs::read_to_string(file).ok()?;
        let value = settings.lines().find_map(|line| line.strip_prefix("channel_alias:")?.split_whitespace().next())?;
        Some(value.trim_matches(['"', '\'']).to_owned())
    })
}

fn pip_index() -> Option<String> {
    setting(&["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"])
        .or_else(|| first_line("python3", &["-I", "-m", "pip", "config", "get", "global.index-url"]))
}

fn apt_mirror() -> Option<String> {
    first_line("apt-get", &["indextargets", "--format", "$(REPO_URI)", "Label: Debian"])
}

/// Where the link to `file` leads, in a project's page of a Python index that is at `address`.
fn link_to(file: &str, address: &str, page: &str) -> Option<String> {
    let mut links = page.split("href=").skip(1).filter_map(|rest| rest.get(1..)?.split(['"', '\'', '#']).next());
    let link =
        links.find(|link| link.split('?').next().is_some_and(|path| path.ends_with(file)))?.replace("&amp;", "&");
    let host_end = address.match_indices('/').nth(2)?.0;
    Some(match link {
        _ if link.contains("://") => link,
        _ if link.starts_with('/') => format!("{}{link}", &address[..host_end]),
        _ => format!("{address}{link}"),
    })
}

#[cfg(test)]
mod tests {
    use super::link_to;

    #[test]
    fn a_link_in_an_index_may_be_absolute_or_relative() {
        let follow = |link: &str| {
            let page = format!("<a href=\"a-0.whl\">old</a> <a href=\"{link}#sha256=00\">a-1.whl</a>");
            link_to("a-1.whl", "https://index.example/simple/a/", &page)
        };
        assert_eq!(follow("https://files.example/a-1.whl").unwrap(), "https://files.example/a-1.whl");
        assert_eq!(follow("/f/a-1.whl").unwrap(), "https://index.example/f/a-1.whl");
        assert_eq!(follow("../../f/a-1.whl").unwrap(), "https://index.example/simple/a/../../f/a-1.whl");
        assert_eq!(follow("a-2.whl"), None);
    }
}
