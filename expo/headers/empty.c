// Xcode wants an object file from each target.
