# `sam build` runs this in each function's folder. Libraries come from the layer, so a function is only its own files.
build-%:
	cp -R . "$(ARTIFACTS_DIR)"
