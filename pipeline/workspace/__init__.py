"""What hopgate keeps on disk: file trees, their contents, sealed results, the pin."""
