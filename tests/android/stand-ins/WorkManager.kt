package androidx.work

import android.content.Context
import java.util.concurrent.CopyOnWriteArrayList

/** The suite takes this class away for one run, as in an app that has no WorkManager. */
class WorkManager {
    fun cancelAllWorkByTag(tag: String) = cancelledTags.add(tag)

    companion object {
        val cancelledTags = CopyOnWriteArrayList<String>()

        @JvmStatic
        fun getInstance(context: Context) = WorkManager()
    }
}
