# The android.jar of minimal_sdk.py has whole classes, not stubs, and they name the inner classes that it leaves out.
-dontwarn com.android.internal.**, com.android.modules.**, jdk.internal.**, sun.**
