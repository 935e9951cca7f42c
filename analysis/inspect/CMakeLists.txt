tosac_library(inspect FOLDERS diff view PUBLIC tosac_check TEST_LIBRARIES tosac_testing)
tosac_embed(tosac_inspect view/page.html view/page.css view/stage.js view/panels.js)
