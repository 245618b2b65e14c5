import_prefab(ReactAndroid "$ENV{REACT_AAR}" jsi)
import_prefab(ReactAndroid "$ENV{REACT_AAR}" reactnative)
