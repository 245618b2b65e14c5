import_prefab(fbjni "$ENV{FBJNI_AAR}" fbjni)
