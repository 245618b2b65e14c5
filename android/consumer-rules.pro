# liboutbox.so finds these by name.
-keep class dev.outbox.CalledFromNative
-keep class dev.outbox.Native { native <methods>; }
-keep @dev.outbox.CalledFromNative class *
-keepclassmembers class dev.outbox.** { @dev.outbox.CalledFromNative *; }

# Found by reflection, where the app has WorkManager.
-keep class androidx.work.WorkManager {
    public static androidx.work.WorkManager getInstance(android.content.Context);
    public androidx.work.Operation cancelAllWorkByTag(java.lang.String);
}
-dontwarn androidx.work.**
