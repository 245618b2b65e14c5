package dev.outbox

import android.content.Context

/** Cancels the jobs that version 9 of react-native-background-upload left with WorkManager, if the app has it. */
internal fun cancelV9Work(context: Context) {
    val type = try {
        Class.forName("androidx.work.WorkManager")
    } catch (absent: ClassNotFoundException) {
        return
    }
    val manager = type.getMethod("getInstance", Context::class.java).invoke(null, context)
    type.getMethod("cancelAllWorkByTag", String::class.java).invoke(manager, "RNFileUploader")
}
