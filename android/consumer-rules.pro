# liboutbox.so finds these by name.
-keep @dev.outbox.CalledFromNative class *
-keepclassmembers class dev.outbox.** { @dev.outbox.CalledFromNative *; }
-keepclassmembers class dev.outbox.Native { native <methods>; }

# Found by reflection, where the app has WorkManager.
-keep class androidx.work.WorkManager { public static androidx.work.WorkManager getInstance(android.content.Context); }
-keep class androidx.work.WorkManager { public androidx.work.Operation cancelAllWorkByTag(java.lang.String); }
