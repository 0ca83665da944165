# build.py copies this beside the pages that it has prepared, and adds the contents.
site_name: Weft
docs_dir: pages
site_dir: ../book
use_directory_urls: false # so that the book also opens from a folder, with no server

theme:
  name: material
  custom_dir: theme
  font: false # the theme would fetch its fonts from Google
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: indigo
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: indigo
      toggle: {icon: material/weather-sunny, name: Switch to light}

extra: {generator: false, homepage: index.html}
extra_css: [book.css]
plugins: [search]

markdown_extensions:
  - md_in_html
  - sane_lists
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/name:pymdownx.slugs.uslugify # as GitHub names a heading
